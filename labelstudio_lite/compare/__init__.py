"""Predictions against ground truth: overlap measures, one matcher, scores, errors and the report."""
