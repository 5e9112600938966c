"""The Markdown-like notation that authors type in the editor."""
