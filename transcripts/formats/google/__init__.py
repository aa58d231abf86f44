"""Google's formats. All except the Interactions API are built from Content and Part objects."""
