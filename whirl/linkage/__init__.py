"""Record linkage: schema, blocking, comparison, scoring and clustering, and the tasks that stand on them."""
