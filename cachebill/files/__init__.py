"""Files and what is written in them: the course's own, spreadsheets, and times."""
