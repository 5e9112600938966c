"""Everything that writes scripts, panels, referrals and releases."""
