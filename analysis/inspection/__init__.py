"""Looks into a table or a fitted recipe, and gives the numbers that reports and CSV files show."""
