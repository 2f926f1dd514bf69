"""What people look at: the operator's page (`dashboard.server`) and the report (`report.document`)."""
