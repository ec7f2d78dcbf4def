// Requests to the daemon. The token is no cookie, since a cookie goes to every port of a host.

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const hasToken = () => "token" in sessionStorage;

export const setToken = (token) => sessionStorage.setItem("token", token);

export const fetchStreams = async () => (await ask("api/streams")).json();

export const fetchView = async (stream) => (await ask(`api/view?${new URLSearchParams({ stream })}`)).json();

export const fetchAudio = async (stream, id) =>
  (await ask(`streams/${encodeURIComponent(stream)}/segments/${encodeURIComponent(id)}.wav`)).blob();

export const control = (stream, request) => post(`api/control?${new URLSearchParams({ stream })}`, request);

export const fetchHistory = (query) => post("api/request?stream=_daemon", query);

const post = async (path, request) => (await ask(path, { method: "POST", body: JSON.stringify(request) })).json();

const PATIENCE_MS = 60_000;

async function ask(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}
