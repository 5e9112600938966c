from itembank.accounts.roles import Role, require_role

raters_only = require_role(Role.RATER)
scoring_leads_only = require_role(Role.SCORING_LEAD)  # A psychometrician may look at scores, but not release them.
