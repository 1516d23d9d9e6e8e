"""What programs call, one primitive a file."""

from ..compiled import prefer_built

prefer_built(__path__)
