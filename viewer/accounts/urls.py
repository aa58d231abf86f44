from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path
from rest_framework.routers import SimpleRouter

from viewer.accounts import api, redaction, sharing, views
from viewer.http.url_patterns import TRANSCRIPT_PREFIX

router = SimpleRouter()
router.register(f"api/v1/{TRANSCRIPT_PREFIX}/links", api.LinkViewSet, "link")

sharing_patterns = [
    path("", sharing.show_sharing, name="share"),
    path("team/", sharing.share_with_team, name="share-with-team"),
    path("links/", sharing.create_link, name="create-link"),
    path("links/<int:pk>/revoke/", sharing.revoke_link, name="revoke-link"),
]

urlpatterns = [
    path("login/", views.LoginView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("download/", views.start_download, name="download"),
    path("account/", views.show_account, name="account"),
    path("account/password/", views.change_password, name="change-password"),
    path("account/tokens/", views.create_token, name="create-token"),
    path("account/tokens/revoke/", views.revoke_all_tokens, name="revoke-all-tokens"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
    path("links/<slug:token>/", sharing.open_link, name="link"),
    re_path(f"^{TRANSCRIPT_PREFIX}/share/", include(sharing_patterns)),
    re_path(f"^{TRANSCRIPT_PREFIX}/redact/$", redaction.preview_redaction, name="redaction"),
    *router.urls,
]
