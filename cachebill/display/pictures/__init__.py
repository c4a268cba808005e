"""Pictures that one lesson shows, whose drawing code teaches nothing."""
