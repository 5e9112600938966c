"""Everything that writes ratings, assessments, fits and alerts."""
