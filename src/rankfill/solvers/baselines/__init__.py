"""The methods that the OptSpace slides compare against."""
