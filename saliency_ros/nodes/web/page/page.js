// Whatever comes from the robot reaches the page as textContent, so that it stays text.

const PICTURES = ["overlay", "static", "dynamic", "face", "room"];
const PEOPLE = ["face", "person"];
const MOST_EVENTS = 200;
const RETRY_MS = 1000;
const SILENCE_MS = 5000; // The node sends its state twice a second.
const REASONS = new Map(Object.entries({
  newcomer: "who is new",
  turned: "who turned this way",
  approaching: "who is coming closer",
  movement: "which began to move",
  speaker: "who is speaking",
  listener: "who is listening",
  salient: "which stands out most",
  next: "next in turn",
  attend: "as told",
  stimulus: "towards a stimulus",
}));

const $ = (id) => document.getElementById(id);
let socket = null;
let timer = 0;
let shownStamp = null;
let attended = "";
let state = {};

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// The connection

function connect() {
  hangUp();
  if (document.hidden) return showLink("paused", "Paused"); // A forgotten tab costs nothing.
  const own = new WebSocket(new URL("live", location.href).href.replace(/^http/, "ws"));
  socket = own;
  const expectNews = () => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE_MS);
  };
  expectNews();
  own.onclose = lose;
  own.onopen = () => {
    [shownStamp, attended, state] = [null, "", {}];
    write("gaze", "–");
    showThings([]);
    own.send("next");
  };
  own.onmessage = async ({ data }) => {
    expectNews();
    try {
      await show(JSON.parse(data), own);
    } finally {
      if (socket === own) own.send("next");
    }
  };
}

function hangUp() {
  clearTimeout(timer);
  if (socket) {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }
  socket = null;
}

function lose() {
  hangUp();
  showLink("lost", "Reconnecting", "web_node does not answer. This page goes on when it is back.");
  timer = setTimeout(connect, RETRY_MS);
}

function command(fields) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(fields));
}

// What is shown

async function show(news, from) {
  const names = PICTURES.filter((name) => news[name]);
  const pictures = await Promise.all(names.map((name) => decode(news[name].jpeg)));
  if (from !== socket) return;
  names.forEach((name, index) => draw(name, pictures[index]));
  if (news.state) showState((state = news.state));
  if (news.overlay) shownStamp = news.overlay.stamp_ns;
  news.events?.forEach(showEvent);
  if (news.things) showThings(news.things);
  if (state.silence) showLink("waiting", "No pictures", state.silence);
  else if (shownStamp) showLink("live", "Live");
  else showLink("waiting", "Connected", "Waiting for the first picture.");
}

function decode(jpeg) {
  const text = atob(jpeg);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

function draw(name, picture) {
  const canvas = $(name);
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    [canvas.width, canvas.height] = [picture.width, picture.height];
    if (name === "overlay") $("stage").style.setProperty("--aspect", canvas.width / canvas.height);
  }
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  if (name === "room") $("scene").hidden = false;
}

function showLink(link, label, notice = "") {
  document.body.dataset.link = link;
  write("link", label);
  write("notice", notice);
}

function showState({ saliency, head, namespace, commands }) {
  const figure = (value, unit) => (isFinite(value) ? `${Math.round(value)}${unit}` : "–");
  write("namespace", namespace === "/" ? "" : namespace);
  write("rate", figure(saliency?.output_rate_hz, " Hz"));
  write("latency", figure(saliency?.latency_ms, " ms"));
  write("dropped", figure(saliency?.frames_dropped, ""));
  write("device", saliency?.device ?? "–");
  write("head", head ? (head.state ?? head.message) : "No head_node is heard");
  const troubles = [saliency, head].filter((node) => node && !node.well);
  const lines = troubles.map((node) => `${node.name}: ${node.message}`);
  if ($("troubles").textContent !== lines.join("")) {
    $("troubles").replaceChildren(...lines.map((line) => element("li", line)));
  }
  document.body.classList.toggle("watching", !commands);
}

function describe({ kind, id, cue, reason }) {
  const who = [cue, id].filter(Boolean).join(" ");
  if (kind === "asked" && reason === "look") return "to look at a place";
  if (kind === "asked") return id ? `to stay on ${id}` : "to release";
  if (kind === "appeared") return who;
  if (kind === "gaze" && reason === "nothing") return "nothing is worth a look";
  return [who, (kind === "gaze" && REASONS.get(reason)) || reason].filter(Boolean).join(", ");
}

function showEvent(event) {
  const [row, text] = [element("li"), describe(event)];
  const time = new Date(1000 * event.time).toLocaleTimeString("en-GB");
  Object.assign(row.dataset, { kind: event.kind, cue: event.cue ?? "", time: event.time });
  row.append(element("time", time), element("b", event.kind), element("span", text));
  // While another viewer stays, a page that comes back is told the last events again.
  if (!$("events").querySelector(`[data-time="${Number(event.time)}"]`)) $("events").prepend(row);
  $("events").children[MOST_EVENTS]?.remove();
  if (event.kind === "gaze") write("gaze", text);
  if (event.kind === "gaze") attended = event.reason === "attend" ? event.id : "";
  if (event.kind === "released") attended = "";
}

/** Gives each person one child of `parent`, which lasts, so that a click on it is not lost. */
function each(parent, tag, people, update) {
  const old = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  for (const person of people) {
    const id = String(person.id);
    const child = old.get(id) ?? parent.appendChild(element(tag));
    old.delete(id);
    Object.assign(child.dataset, { id, cue: person.cue });
    child.ariaPressed = id === attended;
    update(child, person);
  }
  old.forEach((child) => child.remove());
}

function place(child, x, y) {
  Object.assign(child.style, { left: `${100 * x}%`, top: `${100 * y}%` });
}

function showThings(things) {
  const target = things.find((thing) => thing.gazed); // Until an event says why.
  if (target && $("gaze").textContent === "–") write("gaze", `${target.cue} ${target.id}`);
  const people = things.filter((thing) => PEOPLE.includes(thing.cue));
  each($("handles"), "div", people, (handle, { id, x, y, radius }) => {
    Object.assign(handle, { className: "handle", title: `Stay on ${id}` });
    handle.style.width = `${200 * Math.min(radius, 0.15)}%`;
    place(handle, x, y);
  });
  each($("people"), "button", people, (button, { id, cue, metres }) => {
    if (!button.matches(":hover")) button.textContent = `${cue} ${id} · ${metres.toFixed(1)} m`;
  });
}

// What is asked

function toggle(id) {
  command({ do: "attend", id: id === attended ? 0 : Number(id) });
}

// On the press, since a person may have moved on by the release. A finger may be scrolling.
$("picture").addEventListener("pointerdown", (press) => {
  if (press.pointerType === "mouse" && press.button === 0) choose(press);
  else $("picture").addEventListener("pointerup", choose, { once: true });
});
$("picture").addEventListener("pointercancel", () => {
  $("picture").removeEventListener("pointerup", choose);
});

function choose({ target, button, clientX, clientY }) {
  if (button !== 0 || document.body.dataset.link !== "live") return;
  if (target.dataset.id) return toggle(target.dataset.id);
  const box = $("overlay").getBoundingClientRect();
  const [x, y] = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  command({ do: "look", x, y, stamp_ns: shownStamp });
  const ping = Object.assign(element("div"), { className: "ping" });
  ping.onanimationend = () => ping.remove();
  place($("picture").appendChild(ping), x, y);
}

$("people").onclick = ({ target }) => target.dataset.id && toggle(target.dataset.id);
$("release").onclick = () => command({ do: "attend", id: 0 });
addEventListener("keydown", ({ key }) => key === "Escape" && state.commands && $("release").click());
document.addEventListener("visibilitychange", connect);
connect();
