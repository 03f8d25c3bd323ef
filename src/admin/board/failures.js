// Runs in the browser. Bull Board shows only the errors that come in its own form, so it would say nothing when the
// server is down, a proxy answers in its place, or the token has changed.
/* global document, XMLHttpRequest */
{
  const LONGEST_WAIT_MS = 20_000;
  let isAboutAction = false;

  function clear() {
    isAboutAction = false;
    document.getElementById('failure')?.remove();
  }

  function show(text) {
    if (document.getElementById('failure')?.firstChild.textContent === text) return;
    clear();
    const banner = Object.assign(document.createElement('p'), { id: 'failure', role: 'alert' });
    banner.append(
      text,
      Object.assign(document.createElement('button'), { textContent: 'Close', onclick: clear }),
    );
    document.body.append(banner);
  }

  function isShownByBoard({ responseText }) {
    try {
      return JSON.parse(responseText).error.key !== undefined;
    } catch {
      return false;
    }
  }

  function review(request, isAction) {
    // What became of an action stays until it is closed, or another is begun.
    if (isAboutAction) return;
    const { status } = request;
    if ((status > 0 && status < 400) || isShownByBoard(request)) return clear();
    const cause = status === 0 ? 'The server did not answer' : `The server answered HTTP ${status}`;
    show(
      `${cause}, so ${isAction ? 'that action may not have been carried out' : 'this page may be out of date'}.`,
    );
    isAboutAction = isAction;
  }

  const { open } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, ...rest) {
    const isAction = method.toUpperCase() !== 'GET';
    if (isAction) clear();
    // Any earlier, Bull Board's client would set it back to none.
    this.addEventListener('loadstart', () => (this.timeout = LONGEST_WAIT_MS));
    for (const ending of ['load', 'error', 'timeout'])
      this.addEventListener(ending, () => review(this, isAction));
    return open.call(this, method, ...rest);
  };
}
