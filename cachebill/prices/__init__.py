"""Price cards and tables, and finding the rates that apply to a request."""
