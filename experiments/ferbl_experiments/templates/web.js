(() => {
"use strict";
const root = document.querySelector(".ferbl-viewer"), settings = {{ settings|tojson }};
{% include "table.js" %}
{% include "english.js" %}
{% include "czech.js" %}
{% include "shell.js" %}
{% include "play.js" %}
{% include "explore.js" %}
start(location.pathname === "/explore" ? explorer : game);
})();
