"""What a browser or an HTTP client meets: the report and the service."""
