// Requests to the local server. A refusal becomes an Error that carries the server's own words.

async function checked(request) {
  const response = await request.catch(() => {
    throw new Error("The server does not answer. Start imgret explore again.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The server answered ${response.status}.`);
}

export const get = async (path) => (await checked(fetch(`api/${path}`))).json();

export const send = (path, body) => checked(fetch(`api/${path}`, { method: "POST", body }));

export const post = async (path, message) => (await send(path, JSON.stringify(message))).json();

export const thumbnail = (tile, view) => `api/tiles/${encodeURIComponent(tile)}.png?view=${view}`;
export const picture = (shown, view) => `api/views/${encodeURIComponent(shown)}.png?view=${view}`;
