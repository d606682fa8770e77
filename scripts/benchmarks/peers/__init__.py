"""The same work in other tools. Each module is imported or run only where its tool is installed."""
