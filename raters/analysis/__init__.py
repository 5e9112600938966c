"""Named ratings in, tables out. Nothing here touches the database."""
