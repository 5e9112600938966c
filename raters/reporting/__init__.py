"""An analysis as people read it: sentences, figures and the report."""
