from itembank.web.navigation import Entry

MENU = [Entry(70, "delivery:upload", "Responses"), Entry(75, "delivery:groups", "Groups")]
