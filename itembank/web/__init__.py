"""What all pages share: the frame, the style sheet, the home page and template filters."""
