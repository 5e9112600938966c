"""Brings stored assessments under the fair score. No released score changes."""

from django.db import migrations

# Releases made so far reported the posterior mean.
NAME_WHAT_WAS_RELEASED = """
    ALTER TABLE scoring_release DISABLE TRIGGER USER;
    UPDATE scoring_release SET reported_score = 'shrunken';
    SET CONSTRAINTS ALL IMMEDIATE;
    ALTER TABLE scoring_release ENABLE TRIGGER USER;
"""
# An adjudicator's marks were entered on the screen, as a rater's are, but without an assignment.
FIND_ADJUDICATIONS = """
    ALTER TABLE raters_rating DISABLE TRIGGER USER;
    UPDATE raters_rating AS rating SET adjudication = true FROM scoring_script AS script
    WHERE script.adjudicated AND starts_with(rating.external_id, 'screen-') AND rating.supersedes IS NULL
        AND (script.assessment_id, script.examinee_id, script.attempt, script.task)
            = (rating.assessment_id, rating.examinee_id, rating.attempt, rating.task)
        AND NOT EXISTS (
            SELECT FROM scoring_assignment JOIN scoring_member AS member ON member.id = member_id
            WHERE script_id = script.id AND member.rater_id = rating.rater_id AND state = 'rated'
        );
    SET CONSTRAINTS ALL IMMEDIATE;
    ALTER TABLE raters_rating ENABLE TRIGGER USER;
"""
# A rater with no account had a row only in order to be paused.
UNSEAT_OUTSIDERS = """
    UPDATE scoring_member SET seated = false WHERE rater_id IN (SELECT id FROM raters_rater WHERE user_id IS NULL)
"""
# As after a change of settings, stored fits can no longer be released, and new ones follow.
REFIT = "UPDATE jobs_job SET requested = requested + 1, due_at = now() WHERE kind = 'quick_fit'"


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("raters", "0002_scores_that_stand"),
        ("scoring", "0002_scores_that_stand"),
    ]

    operations = [
        migrations.RunSQL([NAME_WHAT_WAS_RELEASED, FIND_ADJUDICATIONS, UNSEAT_OUTSIDERS, REFIT], migrations.RunSQL.noop)
    ]
