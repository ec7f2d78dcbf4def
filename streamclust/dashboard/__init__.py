"""Pictures of a stream: live over HTTP, or as a report in one file."""
