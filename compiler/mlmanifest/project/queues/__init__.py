"""What new work means for the cluster's queues and for the budget, as `plan` and `status` show it."""
