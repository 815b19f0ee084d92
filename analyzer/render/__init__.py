"""The output formats: text, JSON, Markdown, JUnit, HTML and pictures."""
