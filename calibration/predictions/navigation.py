from itembank.web.navigation import Entry

MENU = [Entry(80, "predictions:accuracy", "Predictions")]
