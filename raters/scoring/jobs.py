from raters.jobs import TALLY

TALLY.handled_by("raters.scoring.services.tallying.run")
