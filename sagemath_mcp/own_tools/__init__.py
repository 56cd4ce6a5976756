"""The user's own tools: functions marked `@tool` in .sage files, which are read and never run here."""
