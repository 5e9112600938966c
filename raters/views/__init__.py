from itembank.accounts.roles import Role, require_role

leads_only = require_role(Role.SCORING_LEAD, Role.PSYCHOMETRICIAN)
