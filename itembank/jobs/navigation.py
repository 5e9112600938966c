from itembank.web.navigation import Entry

MENU = [Entry(90, "jobs:list", "Jobs")]
PANELS = [Entry(60, "jobs:home_panel")]
