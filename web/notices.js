// A phone shows notifications only for a page that has a service worker, even an empty one.
