"""Votes on questions: the grading page, agreement, rulings and settling them."""
