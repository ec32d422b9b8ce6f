"""Who is late, who stands in for them, and when to stop waiting. No I/O and no clock."""
