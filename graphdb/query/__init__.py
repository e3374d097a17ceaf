"""The query language, compiled to one SQL statement in three stages: parsing/, plan/ and sql/."""
