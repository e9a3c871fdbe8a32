"""The search for the highest rate that meets the thresholds. It has no clock and no socket.

The search is a series of trials, each of which offers turns at one rate. `trial` collects the turns, and
`assessment` judges them. `quota_estimate` and `latency_estimate` work out where the ceiling lies, `bracket`
says which rate should be offered now, and `search` starts and stops the trials to follow it. If response
times set the ceiling, `latency_plan` chooses the rates within the `budget`.
`findings` turns the trials into the `result`.
"""
