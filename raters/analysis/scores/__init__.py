"""From marks and rater estimates to the scores that examinees are given. Nothing here touches the database.

A *sitting* is one examinee's attempt. A table of *marks* has a row for each rating that has a score, with `examinee`,
`attempt`, `task`, `criterion`, `rater`, `score` and `adjudication`; the rater's `severity` at the time, less the
reference, and its `severity_sd`; and the `correction` in points that follows.
"""
