// Requests to the daemon. The token is no cookie, since a cookie goes to every port of a host.

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const explained = (error) => (error instanceof Refusal ? error.message : "the daemon does not answer");

export const hasToken = () => "token" in sessionStorage;

export const setToken = (token) => sessionStorage.setItem("token", token);

export const fetchStreams = async () => (await ask("api/streams", {}, POLL_PATIENCE_MS)).json();

export const fetchView = async (stream) => (await ask(`api/view?${new URLSearchParams({ stream })}`, {}, POLL_PATIENCE_MS)).json();

export const fetchQuestion = async (stream) => (await ask(`api/review?${new URLSearchParams({ stream })}`)).json();

export const fetchAudio = async (stream, id) =>
  (await ask(`streams/${encodeURIComponent(stream)}/segments/${encodeURIComponent(id)}.wav`)).blob();

export const control = (stream, request) => post(`api/control?${new URLSearchParams({ stream })}`, request);

export const fetchTurns = (query) => post("api/turns", { ...query, action: "history", recordings: true });

export async function askPeople(request) {
  const reply = await post("api/request?stream=_people", request);
  if (!reply.ok) throw new Refusal(400, reply.error);
  return reply;
}

const post = async (path, request) => (await ask(path, { method: "POST", body: JSON.stringify(request) })).json();

const PATIENCE_MS = 60_000;
const POLL_PATIENCE_MS = 8000; // past which the page is no longer live

async function ask(path, options = {}, patience = PATIENCE_MS) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}
