from itembank.web.navigation import Entry

MENU = [Entry(10, "items:list", "Items"), Entry(20, "items:queue", "Review")]
PANELS = [Entry(40, "items:home_panel")]
TOUR = [
    Entry(
        20,
        "items:new",
        "Write an item",
        "Virtual examinees sit it and predict its difficulty. On a first start they train for a few minutes.",
    ),
    Entry(50, "items:queue", "Review an item", "Each comes with its writing checks and its prediction."),
]
