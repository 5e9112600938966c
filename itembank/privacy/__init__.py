"""Erasing an examinee from every app that knows them."""
