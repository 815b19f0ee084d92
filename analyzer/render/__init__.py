"""Private. Results as text, JSON, Markdown, JUnit, HTML and pictures."""
