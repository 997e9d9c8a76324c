// Sends the chat's forms without leaving the page, and follows the conversation while an answer is written.
const lines = document.getElementById("lines");
const composer = document.getElementById("composer");
const status = document.getElementById("chat-status");
const WHILE_ANSWERING = 250;
const OTHERWISE = 4000;
let timer;
let isSending = false;

// Only lines that changed are touched, so that a screen reader reads each once and the focus stays.
function show(fresh) {
  const wasAtEnd = innerHeight + scrollY >= document.body.scrollHeight - 80;
  const wanted = [...fresh.children];
  for (const line of [...lines.children]) {
    if (!wanted.some((each) => each.id === line.id)) line.remove();
  }
  wanted.forEach((line, place) => {
    const shown = document.getElementById(line.id);
    if (!shown) lines.insertBefore(line, lines.children[place] ?? null);
    else if (shown.innerHTML !== line.innerHTML) shown.innerHTML = line.innerHTML;
  });
  if (wasAtEnd) scrollTo(0, document.body.scrollHeight);
}

async function follow() {
  let isAnswering = false;
  try {
    const response = document.hidden ? null : await fetch("/chat/lines");
    if (response?.status === 401) return location.reload();
    if (response?.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("lines");
      isAnswering = fresh.dataset.answering === "true";
      show(fresh);
      if (status.textContent !== composer.dataset.failed) status.textContent = isAnswering ? status.dataset.answering : "";
    }
  } catch {
    // The connection is down, and the next round tries again.
  }
  clearTimeout(timer);
  timer = setTimeout(follow, isAnswering ? WHILE_ANSWERING : OTHERWISE);
}

async function send(event) {
  event.preventDefault();
  if (isSending) return;
  const form = event.target;
  isSending = true;
  const response = await fetch("/chat", { method: "POST", body: new FormData(form, event.submitter), redirect: "manual" }).catch(() => null);
  isSending = false;
  if (response?.type !== "opaqueredirect") {
    status.textContent = composer.dataset.failed; // what was typed stays, and so does its token
    return;
  }
  form.reset();
  form.elements.form_token.value = form.elements.form_token.value.slice(0, 64) + crypto.getRandomValues(new BigUint64Array(1))[0];
  status.textContent = "";
  composer.elements.text.focus();
  follow();
}

composer.addEventListener("submit", send);
document.getElementById("presses").addEventListener("submit", send);
composer.elements.text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
});
document.addEventListener("visibilitychange", follow);
scrollTo(0, document.body.scrollHeight);
follow();
