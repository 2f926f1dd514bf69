"""What the report and the operator's page share."""
