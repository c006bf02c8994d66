"""Joins two tables, and groups the duplicates in one."""
