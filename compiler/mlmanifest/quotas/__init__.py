"""Whether a job is admitted, by the cluster's own quota objects.

`objects` holds those, and `asks` what a job wants. Each kind of limit is a `Gate` in a module of its own, and
`verdicts` puts an ask to all the gates that it must pass.
"""
