// Runs in the browser, between Bull Board and its requests. By itself it takes an error's body for data, and shows only
// the errors that come in its own form.
/* global document, localStorage, location, XMLHttpRequest */
{
  const LONGEST_WAIT_MS = 20_000;
  let isAboutAction = false;
  let shownAt = '';

  const remove = (id) => document.getElementById(id)?.remove();

  function show(id, parent, role, text, ...more) {
    if (document.getElementById(id)?.firstChild.textContent === text) return;
    remove(id);
    const line = Object.assign(document.createElement('p'), { id, role });
    line.append(text, ...more);
    parent?.prepend(line);
  }

  function clear() {
    isAboutAction = false;
    remove('failure');
  }

  function warn(text) {
    const button = Object.assign(document.createElement('button'), { textContent: 'Close', onclick: clear });
    show('failure', document.body, 'alert', text, button);
  }

  function bodyOf({ responseText }) {
    try {
      return JSON.parse(responseText);
    } catch {
      return {};
    }
  }

  /** Every page polls the list of queues, so that says whether the board can read. */
  function noteQueues(request, name) {
    // Whatever else failed meanwhile is read afresh, unless that would lose what became of an action.
    if (document.getElementById('outage') && !isAboutAction) location.reload();
    else remove('outage');
    // The style sheet words a label by this, and Bull Board does not set it.
    document.documentElement.lang =
      JSON.parse(localStorage.getItem('board-settings'))?.state.language || 'en';
    // An action is on what was shown before its question.
    if (!document.querySelector('[role="alertdialog"]')) shownAt = request.getResponseHeader('x-as-of');
    const queue = bodyOf(request).queues.find((each) => each.name === name);
    if (!queue) return remove('note');
    const text = (queue.isPaused ? 'This queue is paused. ' : '') + queue.description;
    show('note', document.querySelector('main'), queue.isPaused ? 'status' : 'note', text);
  }

  function review(request, event, isAction, { pathname, searchParams }) {
    const { status } = request;
    const isList = pathname.endsWith('/api/queues');
    if (status > 0 && status < 400) return isList && noteQueues(request, searchParams.get('activeQueue'));
    const { error, detail } = bodyOf(request);
    const cause = status === 0 ? 'The server did not answer' : `The server answered HTTP ${status}`;
    if (isAction) {
      isAboutAction = !error;
      return isAboutAction && warn(`${cause}, so that action may not have been carried out.`);
    }
    // The page has its own words for a job that is gone.
    if (status === 404 && error && !pathname.endsWith('/logs')) return;
    // So its client rejects the read.
    request.onerror?.(event);
    const why = detail ?? `${cause}.`;
    if (isList)
      show(
        'outage',
        document.body,
        'alert',
        `The queues cannot be read, and will be back here when they can. ${why}`,
      );
    if (isAboutAction) return;
    if (document.getElementById('outage')) clear();
    else warn(`A part of this page could not be read. ${why}`);
  }

  const { open } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, url, ...rest) {
    const isAction = method.toUpperCase() !== 'GET';
    if (isAction) clear();
    // Any earlier, Bull Board's client would set it back to none.
    this.addEventListener('loadstart', () => (this.timeout = LONGEST_WAIT_MS));
    for (const ending of ['load', 'error', 'timeout'])
      this.addEventListener(ending, (event) => review(this, event, isAction, new URL(url, location.href)));
    open.call(this, method, url, ...rest);
    if (isAction && shownAt) this.setRequestHeader('x-as-of', shownAt);
  };
}
