from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from itembank.accounts.scopes import Scope
from itembank.api.batches import IdField, StoredSerializer, validate_batch
from raters.analysis.rating_set import LAST_ATTEMPT
from raters.api.assessments import by_assessment
from raters.scoring.services.scripts import LONGEST_TEXT, NewScript, store_scripts


class TextField(serializers.CharField):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        # DRF looks for surrogates one character at a time, and the JSON parser has refused them already.
        if type(data) is str and len(data) <= LONGEST_TEXT and "\0" not in data:
            return data
        return super().run_validation(data)


class NewScriptSerializer(serializers.Serializer[Any]):
    assessment = serializers.SlugField(max_length=100)
    examinee = IdField()
    text = TextField(allow_blank=True, max_length=LONGEST_TEXT, help_text="Plain text, shown to raters as it is.")
    task = IdField(default="", allow_blank=True, help_text="An essay item's id brings its prompt and rubric.")
    attempt = serializers.IntegerField(default=1, min_value=0, max_value=LAST_ATTEMPT)
    benchmark = serializers.BooleanField(
        default=False,
        help_text="Mixed in unseen all season, and left out of releases. Give it a made-up examinee, "
        "and an empty text if it is rated only elsewhere.",
    )


class ScriptBatch(views.APIView):
    scopes = {"POST": [Scope.RATINGS]}
    per_assessment = True

    @extend_schema(request=NewScriptSerializer(many=True), responses=dict.fromkeys((200, 201), StoredSerializer))
    def post(self, request: Request) -> Response:
        """Store a batch of essay scripts, whole or not at all. Raters can then score them here.

        A script is known by its examinee, task and attempt. Sending it again stores nothing twice, and another text
        for the same three is a 409. New examinees are created.
        """
        columns = validate_batch(NewScriptSerializer, request.data)
        slugs = columns["assessment"]
        columns["row"] = list(range(1, len(slugs) + 1))
        scripts = map(NewScript, *(columns[name] for name in NewScript._fields))
        counts = store_scripts(batches=by_assessment(request, slugs, scripts))
        return Response(counts._asdict(), 201 if counts.stored else 200)
