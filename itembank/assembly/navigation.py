from itembank.web.navigation import Entry

MENU = [Entry(50, "assembly:blueprints", "Forms")]
