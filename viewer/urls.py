from django.urls import include, path

from viewer.api.otlp import OtlpView

urlpatterns = [
    path("", include("viewer.views.urls")),
    path("", include("viewer.accounts.urls")),
    path("api/", include("viewer.api.urls")),
    path("v1/traces", OtlpView.as_view(), {"signal": "traces"}, name="otlp-traces"),
    path("v1/logs", OtlpView.as_view(), {"signal": "logs"}, name="otlp-logs"),
]

handler400 = "viewer.http.errors.handle_bad_request"
handler403 = "viewer.http.errors.handle_forbidden"
handler404 = "viewer.http.errors.handle_not_found"
handler500 = "viewer.http.errors.handle_server_error"
