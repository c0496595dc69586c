"""What people type or save, and where files lie: text, dates, tables, listings, HTTP and S3."""
