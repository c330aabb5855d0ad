"""Enrolment: judging a person's pictures, and storing the result."""
